"""Runs libclang on a file so that it sees what the user's compiler sees."""
