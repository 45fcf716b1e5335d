sandbox:
  user: root
