"""A survey as RDF, and SPARQL over it. The triples exist only for as long as one query runs."""
