#pragma once

#include <initializer_list>
#include <string_view>

#include "recipe/observer.h"
#include "recipe/request.h"

// Tells the user of what they gave to no effect. One config often serves several kinds of run, and
// the first release let these pass, so they are reported and not refused.
namespace spiketrace::recipe {

/// Says which of `keys` the user has set and not switched off, each by its flag if it came from
/// one, and `why` they are not used. A key that ends in a dot stands for its whole table.
void report_unused(const Sources& sources, std::initializer_list<std::string_view> keys,
                   std::string_view why, Observer& observer);

/// For a request that names no data: all that says how to read some.
void report_unused_reading(const Request& request, Observer& observer);

/// For a request that opens no saved model.
void report_unused_reset(const Request& request, Observer& observer);

}  // namespace spiketrace::recipe
