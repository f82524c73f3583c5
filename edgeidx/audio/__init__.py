"""Where samples come from: a microphone, a file or a pipe, always as 16 kHz mono."""
