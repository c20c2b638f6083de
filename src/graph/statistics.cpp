#include "graph/statistics.h"

#include "base/fail.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"

namespace spiketrace {

Value track_mean(const Param& mean, const Operand& x, double momentum) {
  const Composite composite;
  StepParameter& declared = Tracer::active().declaration_of(mean);
  if (declared.momentum)
    fail("the running statistic '{}' is used twice in a step; give each use its own layer",
         declared.path);
  declared.momentum = momentum;
  const Value fixed = detach(mean);
  add_loss((mean - fixed) * detach(fixed - x));  // Its value is 0.
  return fixed;
}

}  // namespace spiketrace
