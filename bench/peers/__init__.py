"""The same jobs written for other libraries, each at the fastest settings we found."""
