#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/range.h"
#include "formats/settings.h"
#include "spiketrace/base/tensor.h"

namespace spiketrace::recipe {

/// Reads settings into typed fields, a table at a time. A field keeps its value, as the default,
/// where nothing sets it; an optional one also takes "none". That value is checked like any other,
/// so whatever a reader records can be read again.
class SettingsReader {
 public:
  explicit SettingsReader(formats::Settings given) : given_(std::move(given)) {}

  /// Moves to a table, such as "rule" or "model.layers.0".
  void enter(std::string table);
  /// Whether the current table sets anything.
  bool present() const;
  /// What sets `key` in it, or nothing.
  std::string given_text(const std::string& key) const { return text_of(key, ""); }
  /// Refuses a table without `key`.
  void require(const std::string& key, std::string_view example) const;
  /// Where the current table begins, or one of its keys is set.
  SourceLocation where(const std::string& key = "") const;

  void read(const std::string& key, bool& field);
  void read(const std::string& key, double& field, const Range& range);
  void read(const std::string& key, std::int64_t& field, const Range& range);
  /// One number, or a list of them.
  void read(const std::string& key, Dims& field, const Range& range);
  /// The same for any finite numbers, of which "none" is an empty list.
  void read(const std::string& key, std::vector<double>& field);
  /// With no `choices`, any word will do.
  void read(const std::string& key, std::string& field, const std::vector<std::string>& choices);

  template <class T, class... Limits>
  void read(const std::string& key, std::optional<T>& field, const Limits&... limits) {
    const formats::Setting* setting = find(key);
    if (setting != nullptr ? setting->text == formats::kNone : !field) {
      field.reset();
      keep(key, formats::kNone);
    } else {
      read(key, field ? *field : field.emplace(), limits...);
    }
  }

  /// Throws a ValueError that begins with where `key` was set.
  [[noreturn]] void refuse(const std::string& key, std::string_view problem) const;

  /// What has been read of the current table, defaults included, by key alone.
  formats::Settings table() const;

  /// Refuses a config's key that nothing read. Returns all that was read, defaults included.
  formats::Settings finish() const;

 private:
  bool has(const std::string& key) const { return given_.contains(path_of(key)); }
  std::string path_of(const std::string& key) const;
  const formats::Setting* find(const std::string& key) const;
  /// What sets `key`, or else the text of its field.
  std::string text_of(const std::string& key, const std::string& of_field) const;
  void keep(const std::string& key, std::string text);
  [[noreturn]] void refuse_value(const std::string& key, std::string_view text,
                                 std::string_view wanted) const;
  [[noreturn]] void refuse_unknown(const std::string& path, const formats::Setting& setting) const;

  formats::Settings given_;
  formats::Settings read_;
  std::string table_;
  /// The keys that each table takes.
  std::map<std::string, std::vector<std::string>> known_;
};

}  // namespace spiketrace::recipe
