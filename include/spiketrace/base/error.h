#pragma once

#include <stdexcept>

namespace spiketrace {

/// The base of everything spiketrace throws. A message names the thing, the value and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument of the right kind with a wrong value or shape.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An argument of the wrong kind.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read or written, or whose content is malformed.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A state, loss or gradient that is no longer finite. The parameters keep their last good values.
class DivergenceError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// A bug in spiketrace, never the user's mistake.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace spiketrace
