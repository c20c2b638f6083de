#include "formats/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/fail.h"
#include "base/text.h"
#include "formats/bytes.h"

namespace spiketrace::formats {
namespace {

using nlohmann::json;

constexpr const char* kMetadata = "__metadata__";
constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::size_t kMaxAxes = 64;
/// The header, a tensor's entry in it, and the lists in that.
constexpr int kMaxDepth = 3;

/// In the order of DType.
constexpr std::array<std::string_view, 11> kTypeNames{"BOOL", "I8",  "U8",  "I16", "U16", "I32",
                                                      "U32",  "I64", "U64", "F32", "F64"};

struct Entry {
  std::string name;
  DType dtype;
  Dims dims;
  std::int64_t begin;
  std::int64_t end;
};

Dims sizes_of(const json& list) {
  if (!list.is_array() || list.size() > kMaxAxes ||
      !std::ranges::all_of(list, &json::is_number_unsigned)) {
    fail("{} is not a list of sizes", list.dump().substr(0, 60));
  }
  return list.get<Dims>();
}

Entry parse_entry(const std::string& name, const json& fields) {
  const auto type = fields.at("dtype").get<std::string>();
  const auto* found = std::ranges::find(kTypeNames, type);
  if (found == kTypeNames.end()) {
    fail("tensor '{}' has the type {}, which is none of {}", name, type,
         join({kTypeNames.begin(), kTypeNames.end()}));
  }
  const auto dtype = static_cast<DType>(found - kTypeNames.begin());
  const Dims dims = sizes_of(fields.at("shape"));
  const Dims offsets = sizes_of(fields.at("data_offsets"));
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] ||
      std::cmp_not_equal(offsets[1] - offsets[0], element_count(dims) * size_of(dtype))) {
    fail("tensor '{}' of {} {} does not fit the bytes {}", name, type, to_string(dims),
         to_string(offsets));
  }
  return {name, dtype, dims, offsets[0], offsets[1]};
}

Snapshot read_content(const InputFile& file) {
  const std::uint64_t length = little_endian(file.head(kLengthBytes));
  if (length > kMaxHeaderBytes) {
    fail("its header claims {} bytes, past the limit of {}", length, kMaxHeaderBytes);
  }
  const std::string text = file.read_text(kLengthBytes, length, "its header");
  if (json_depth(text) > kMaxDepth) fail("its header is nested too deeply");
  const json header = json::parse(text);
  Snapshot content;
  std::vector<Entry> entries;
  for (const auto& [name, fields] : header.items()) {
    if (name != kMetadata) {
      entries.push_back(parse_entry(name, fields));
    } else if (!fields.is_null()) {
      fields.get_to(content.text);
    }
  }

  // Tensors that tile the file exactly cannot claim more memory than it has bytes.
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::tuple(e.begin, e.end); });
  const std::uint64_t data_at = kLengthBytes + length;
  std::int64_t position = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != position) fail("there is a gap or an overlap at tensor '{}'", entry.name);
    file.require(data_at + entry.begin, entry.end - entry.begin, "tensor '" + entry.name + "'");
    Tensor tensor(entry.dtype, entry.dims);
    file.read(data_at + entry.begin, tensor.bytes());
    content.tensors[entry.name] = entry.dtype == DType::boolean ? Tensor(tensor.view()) : tensor;
    position = entry.end;
  }
  if (data_at + position != file.size()) {
    fail("{} bytes follow its last tensor", file.size() - data_at - position);
  }
  return content;
}

}  // namespace

bool is_safetensors(const InputFile& file) {
  const std::string head = file.head(kLengthBytes + 1);
  return head.ends_with(std::string_view("\0{", 2)) && head.size() > kLengthBytes;
}

void write_safetensors(const std::filesystem::path& path, const Snapshot& content) {
  // Widest elements first, so that every tensor is aligned for readers that map the file.
  std::vector<std::pair<std::string, Tensor>> tensors(content.tensors.begin(),
                                                      content.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& named) { return size_of(named.second.dtype()); });
  json header = {{kMetadata, content.text}};
  std::vector<std::span<const std::byte>> parts;
  std::size_t position = 0;
  for (const auto& [name, tensor] : tensors) {
    parts.push_back(tensor.bytes());
    header[name] = {{"dtype", kTypeNames.at(static_cast<std::size_t>(tensor.dtype()))},
                    {"shape", tensor.dims()},
                    {"data_offsets", {position, position + tensor.bytes().size()}}};
    position += tensor.bytes().size();
  }
  std::string text = header.dump(-1, ' ', false, json::error_handler_t::replace);
  text.append(-text.size() % kLengthBytes, ' ');
  const std::uint64_t length = text.size();
  if (length > kMaxHeaderBytes) {
    fail<FileError>("cannot write {}: its header needs {} bytes, and safetensors allows {}",
                    path.string(), length, kMaxHeaderBytes);
  }
  parts.insert(parts.begin(),
               {std::as_bytes(std::span(&length, 1)), std::as_bytes(std::span(text))});
  write_atomically(path, parts);
}

Snapshot read_safetensors(const std::filesystem::path& path) {
  const InputFile file(path);
  file.require(0, kLengthBytes + 1, "the start of a safetensors file");
  if (!is_safetensors(file)) {
    fail<FileError>("{} is not a safetensors file; name a saved model", file.name());
  }
  const auto damaged = [&](const std::exception& error) {
    return FileError(fmt::format("{} is damaged: {}; use another copy", file.name(), error.what()));
  };
  try {
    return read_content(file);
  } catch (const ValueError& error) {
    throw damaged(error);
  } catch (const json::exception& error) {
    throw damaged(error);
  }
}

}  // namespace spiketrace::formats
