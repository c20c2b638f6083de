#include "compiler/lowering/lazy_products.h"

#include <map>

namespace spiketrace {

void mark_lazy_products(Program& program, const UpdatePlan& plan) {
  std::map<std::string, std::int32_t> by_port;
  for (std::int32_t k = 0; k < std::ssize(plan.matrices); ++k) {
    if (plan.matrices[k].is_lazy) by_port[ports::parameter(plan.matrices[k].path)] = k;
  }
  std::map<Ref, Ref> packed_from;
  for (const Kernel& kernel : program.setup) {
    if (const auto* repack = std::get_if<kernel::Repack>(&kernel))
      packed_from[repack->out] = repack->in;
  }
  for (Sweep& sweep : program.sweeps) {
    for (Kernel& kernel : sweep.kernels) {
      auto* product = std::get_if<kernel::Product>(&kernel);
      if (product == nullptr || !product->matrix) continue;
      const Ref matrix = product->connection ? product->matrix : packed_from.at(product->matrix);
      const auto found = by_port.find(program.buffers[matrix.buffer].port);
      if (found != by_port.end()) product->lazy = found->second;
    }
  }
}

}  // namespace spiketrace
