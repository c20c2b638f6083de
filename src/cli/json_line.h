#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <vector>

namespace spiketrace::cli {

using nlohmann::json;

/// On one line of standard output.
inline void print_json(const json& result) {
  fmt::print("{}\n", result.dump(-1, ' ', false, json::error_handler_t::replace));
}

template <class T, class Convert>
json list_of(const std::vector<T>& items, const Convert& convert) {
  json list = json::array();
  for (const T& item : items) list.push_back(convert(item));
  return list;
}

}  // namespace spiketrace::cli
