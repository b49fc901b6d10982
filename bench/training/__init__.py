"""A forward and a backward pass of programs that people train, in acc and in its peers."""
