"""What each option means, and reading the ways in which users write it."""
