package secret

// minPrefixLength is the length from which the start of a secret is masked by itself, as in a line that was truncated.
const minPrefixLength = 24

// trie is a radix tree of secrets. The time that it takes to add a secret, or to match one position of a text, does not
// depend on how many secrets it holds. The zero trie is empty.
type trie struct {
	// roots is indexed by a secret's first byte. It is an array because it is consulted for every byte of output.
	roots [256]*trieNode
}

// trieNode stands for the text that the labels from a root down to this node spell.
type trieNode struct {
	// label is never empty.
	label string
	// isSecret means that a secret ends at this node.
	isSecret bool
	// children is keyed by the first byte of each child's label.
	children map[byte]*trieNode
}

func (t *trie) add(secret string) {
	if secret == "" {
		return
	}
	if t.roots[secret[0]] == nil {
		t.roots[secret[0]] = &trieNode{label: secret}
	}
	node := t.roots[secret[0]]
	rest := secret
	for {
		shared := commonPrefixLength(node.label, rest)
		if shared < len(node.label) {
			node.split(shared)
		}
		rest = rest[shared:]
		if rest == "" {
			node.isSecret = true
			return
		}
		node = node.childFor(rest)
	}
}

// split shortens the node's label to length, and moves the rest of the node into a new child.
func (n *trieNode) split(length int) {
	child := &trieNode{label: n.label[length:], isSecret: n.isSecret, children: n.children}
	*n = trieNode{label: n.label[:length], children: map[byte]*trieNode{child.label[0]: child}}
}

// childFor returns the child whose label starts with the same byte as text. If there is no such child, it adds a child
// with text as its label.
func (n *trieNode) childFor(text string) *trieNode {
	if child := n.children[text[0]]; child != nil {
		return child
	}
	if n.children == nil {
		n.children = map[byte]*trieNode{}
	}
	child := &trieNode{label: text}
	n.children[text[0]] = child
	return child
}

// match returns how many bytes at the start of a non-empty text must be masked, because they are a secret or a long
// prefix of a secret. It also reports whether the text ends in the middle of a secret, so that more text could make the
// match longer.
func (t *trie) match(text string) (length int, incomplete bool) {
	matched := 0
	for node := t.roots[text[0]]; node != nil; node = node.children[text[matched]] {
		shared := commonPrefixLength(node.label, text[matched:])
		matched += shared
		wholeLabel := shared == len(node.label)
		if (wholeLabel && node.isSecret) || matched >= minPrefixLength {
			length = matched
		}
		if matched == len(text) {
			return length, !wholeLabel || len(node.children) > 0
		}
		if !wholeLabel {
			break
		}
	}
	return length, false
}

func commonPrefixLength(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
