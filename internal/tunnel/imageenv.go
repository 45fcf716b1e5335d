package tunnel

// ImageEnvFile holds the image's variables, each ended by a NUL byte, in a sandbox whose provider keeps them out of
// init's own environment. The guest gives them to commands.
const ImageEnvFile = "/.parallel-cc/image.env"
