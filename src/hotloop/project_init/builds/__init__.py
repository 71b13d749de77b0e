"""Finds how a project is built: guesses from its files, tries them, and repairs what fails."""
