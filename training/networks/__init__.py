"""The networks. Scaling the input and decoding the output are part of each one's graph."""
