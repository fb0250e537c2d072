"""The reelwatch application: Faust agents, topics, events, metrics and the command line."""
