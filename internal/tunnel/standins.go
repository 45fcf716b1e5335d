package tunnel

// StandInDir holds scripts that take the place of the image's programs, and is relative to the home directory. The
// script for a program is NAME/NAME. The guest puts its directory first on a command's PATH only if that PATH has the
// real program, so that `command -v NAME` still tells the truth. An old guest ignores the scripts.
const StandInDir = ".parallel-cc/stand-ins"
