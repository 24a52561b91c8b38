"""Which circuit of parts that can be bought still learns as the network grows, and what it costs."""
