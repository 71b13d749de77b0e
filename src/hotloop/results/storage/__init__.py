"""How results lie in `.hotloop`: versioned documents in numbered folders."""
