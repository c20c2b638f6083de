spiketrace_test(
  fit
  SOURCES fit_test.cpp
  USES learn nn)
