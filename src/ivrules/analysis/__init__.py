"""What can be asked of a study and of any rule: checks the arguments, and names the answers."""
