"""The search loop and its statistics. It sees a program only through `Testbed`."""
