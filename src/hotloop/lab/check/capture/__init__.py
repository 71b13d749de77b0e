"""What a run printed and wrote, in the form in which it is compared."""
