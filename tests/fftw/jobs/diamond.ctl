; The lowest photonic bands of dielectric spheres on a diamond lattice.
(set! geometry-lattice
  (make lattice (basis-size (sqrt 0.5) (sqrt 0.5) (sqrt 0.5))
    (basis1 0 1 1) (basis2 1 0 1) (basis3 1 1 0)))
(define (ball place)
  (make sphere (center place place place) (radius 0.25) (material (make dielectric (epsilon 11.56)))))
(set! geometry (list (ball 0.125) (ball -0.125)))
(set! k-points (list (vector3 0 0.5 0.5) (vector3 0 0.5 0)))
(set! resolution 32)
(set! num-bands 5)
(set! deterministic? true)
(run)
(print "result: " all-freqs "\n")
