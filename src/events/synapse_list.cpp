#include "events/synapse_list.h"

#include <algorithm>

#include "base/fail.h"
#include "events/visit.h"

namespace spiketrace {

std::vector<Synapse> list_synapses(const Connection& connection,
                                   const std::vector<double>& weights) {
  constexpr double kMostListed = 1 << 27;
  if (connection.wiring->size() > kMostListed)
    fail("a matrix has about {:.3g} synapses, and an export at most {}; use a smaller one",
         connection.wiring->size(), kMostListed);
  std::vector<Synapse> synapses;
  for_each_synapse(connection, connection.weighted ? weights.data() : &connection.base,
                   [&](std::int64_t input, std::int64_t output, std::int64_t slot, double weight) {
                     synapses.push_back({input, output, slot, weight});
                   });
  std::ranges::stable_sort(synapses, {}, &Synapse::input);
  return synapses;
}

}  // namespace spiketrace
