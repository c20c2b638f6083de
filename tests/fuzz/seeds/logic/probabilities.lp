nn(ear, [X], D, [0, 1]) :: digit(X, D).
1/6::a(X); 0.5::b(X) :- c(X, _), not d.  P::d :- c(_, P).
up :- digit(0, D), previous(digit(0, E)), D > E.
c(1, 1). evidence(a(1), false). query(b(_)).
