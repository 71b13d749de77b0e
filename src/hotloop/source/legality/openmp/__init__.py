"""What threads and SIMD lanes may share, and what an existing directive promises."""
