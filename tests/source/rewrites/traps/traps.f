C     Marks are as in traps.f90.
      SUBROUTINE MARKED(N, A, X, Y)
      DOUBLE PRECISION A(N,N), X(N), Y(N)
      DO 20 J = 1, N ! offers jam
         DO 10 I = 1, N
            Y(J) = Y(J) + X(I) * A(I,
     1J)
   10    CONTINUE
   20 CONTINUE
      END
      SUBROUTINE DOTTED(N, A, X, Y)
      DOUBLE PRECISION A(N,N), X(N), Y(N)
      DO 20 NE = 1, N ! offers jam giving I\.NE\.\(NE \+ 1\)
         DO 10 I = 1, N
            IF (I.NE.NE) Y(NE) = Y(NE) + X(I) * A(I,NE)
   10    CONTINUE
   20 CONTINUE
      END
      SUBROUTINE LABELS(N, A)
      REAL A(N,N)
   10 DO 20 I = 1, N ! never simd|parallel
         A(I,1) = 0
   20 CONTINUE
      IF (A(1,1).GT.0) GO TO 10
      END
