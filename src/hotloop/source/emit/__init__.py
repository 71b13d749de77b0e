"""The IR back to text: an unchanged node copies its bytes, and a new one is printed in the file's style."""
