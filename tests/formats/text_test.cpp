#include "formats/text.h"

#include <algorithm>
#include <string>
#include <vector>

#include "formats/csv.h"
#include "formats/lines.h"
#include "spiketrace/base/random.h"
#include "support/errors.h"

namespace spiketrace::formats {
namespace {

using Texts = std::vector<std::string>;
using testing::ElementsAre;

/// The compiler's own UTF-16 or UTF-32, as bytes.
template <class Unit>
std::string wide_bytes(const Unit* text, std::endian order) {
  std::string bytes;
  for (const Unit unit : std::basic_string_view(text)) {
    for (std::size_t k = 0; k < sizeof unit; ++k)
      bytes += static_cast<char>(unit >> 8 * (order == std::endian::big ? sizeof unit - 1 - k : k));
  }
  return bytes;
}

// In UTF-16, some of these letters have the byte of a line feed, a comma or nothing at all.
#define SAMPLE(prefix) prefix##"\uFEFFµs,Ь\r\n\n一上\r𝄞 नमस्ते\n\uFEFFend"

Texts samples() {
  return {SAMPLE(), wide_bytes(SAMPLE(u), std::endian::little),
          wide_bytes(SAMPLE(u), std::endian::big), wide_bytes(SAMPLE(U), std::endian::little),
          wide_bytes(SAMPLE(U), std::endian::big)};
}

/// Gives `rest` away, at most `piece` bytes at a time.
Pull pull_from(std::string_view& rest, std::size_t piece) {
  return [&rest, piece](std::span<char> room) {
    const std::size_t count = rest.copy(room.data(), std::min(piece, room.size()));
    rest.remove_prefix(count);
    return count;
  };
}

Texts lines_of(std::string_view bytes, std::size_t piece) {
  LineReader reader("a.csv", pull_from(bytes, piece));
  Texts lines;
  for (Line line; reader.read(line);) lines.push_back(line.text);
  return lines;
}

TEST(Text, EveryEncodingGivesTheSameLinesWhereverItsPiecesEnd) {
  for (const std::string& bytes : samples()) {
    EXPECT_TRUE(begins_text(bytes));
    EXPECT_EQ("\uFEFF" + decode_text("a", bytes), SAMPLE());
    for (std::size_t piece = 1; piece <= bytes.size(); ++piece)
      EXPECT_THAT(lines_of(bytes, piece), ElementsAre("µs,Ь", "", "一上", "𝄞 नमस्ते", "end"));
  }
}

TEST(Text, ALineLongerThanEveryBufferComesOutWhole) {
  std::u16string wide = u"\uFEFF";
  std::string expected;
  for (int k = 0; k < 30001; ++k) {
    wide += u"a𝄞上";
    expected += "a𝄞上";
  }
  EXPECT_TRUE(lines_of(wide_bytes(wide.c_str(), std::endian::little), 1 << 20) == Texts{expected});
}

TEST(Text, NoByteIsAwaitedPastALinesEnd) {
  for (const std::string& first :
       {std::string("1\n"), std::string("1\r"), wide_bytes(u"\uFEFF\n", std::endian::little),
        wide_bytes(u"\uFEFF上,1\r", std::endian::big)}) {
    const std::string bytes = first + "more";
    std::string_view rest = bytes;
    Line line;
    EXPECT_TRUE(LineReader("a pipe", pull_from(rest, 1)).read(line));
    EXPECT_EQ(rest, "more");
  }
}

TEST(Text, ACutLineIsPlacedAmongTheFilesBytes) {
  const std::string wide = wide_bytes(u"\uFEFFµ,2\r\n上,4", std::endian::little);
  for (const auto& [bytes, offset] : std::vector<std::pair<std::string, std::uint64_t>>{
           {"µ,2\r\n上,", 6}, {wide, 12}, {wide.substr(0, wide.size() - 1), 12}}) {
    std::string_view rest = bytes;
    LineReader reader("a.csv", pull_from(rest, 3));
    Line line;
    ASSERT_TRUE(reader.read(line) && reader.read(line));
    EXPECT_FALSE(line.is_ended);
    EXPECT_EQ(reader.offset_of(line), offset);
  }
}

TEST(Text, BytesThatAreNotUtf8AreKeptApart) {
  EXPECT_THAT(lines_of("b\xe4r\nb\xf6r", 1), ElementsAre("b\xe4r", "b\xf6r"));
  EXPECT_EQ(decode_text("a", "\uFEFF% \xe4"), "% \xe4");
  EXPECT_EQ(escape_stray_bytes("b\xe4r, bär, caf\xe9"), "b\\xE4r, bär, caf\\xE9");
  EXPECT_EQ(escape_stray_bytes({}), "");
}

TEST(Text, BinaryDataIsRefused) {
  const std::string unmarked = wide_bytes(u"a.", std::endian::little);
  EXPECT_FALSE(begins_text(unmarked));
  EXPECT_THAT([&] { decode_text("a.lp", unmarked); }, test::Refuses<FileError>("a.lp", "UTF-8"));
}

Texts texts_of(const CsvRow& row) {
  Texts texts;
  for (const CsvCell& cell : row) texts.push_back(cell.text());
  return texts;
}

Texts cells_of(std::string_view line, CsvDialect dialect) {
  CsvRow row;
  cut_row(line, dialect, row);
  return texts_of(row);
}

TEST(Csv, BlanksAndStrayQuotes) {
  EXPECT_THAT(cells_of(" a , ,\" b\" ,\"\",,\r\nnext", {}), ElementsAre("a", "", " b", ""));
  EXPECT_THAT(cells_of("\ta \t \"b c\"\td ", {' '}), ElementsAre("a", "b c", "d"));
  EXPECT_THAT(cells_of("\ta b\t\tc", {'\t'}), ElementsAre("", "a b", "", "c"));
  EXPECT_THAT(cells_of("5\" disk,7\" disk", {}), ElementsAre("5\" disk", "7\" disk"));
  EXPECT_THAT(cells_of("=\"1,5\",2", {.quotes_open_anywhere = true}), ElementsAre("=\"1,5\"", "2"));
  EXPECT_THAT(cells_of("1,\"a,b", {}), ElementsAre("1", "a,b"));
}

TEST(Csv, AnyCellsThatAreWrittenInQuotesComeBack) {
  constexpr std::string_view kLetters = "a1 \t\r\n\",";
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const char separator = ",;|\t"[trial % 4];
    std::vector<Texts> rows(1 + random.below(3), Texts(2 + random.below(3)));
    std::string text;
    for (Texts& row : rows) {
      for (std::string& cell : row) {
        for (auto left = random.below(5); left > 0; --left)
          cell += kLetters[random.below(kLetters.size())];
        text += '"';
        for (const char letter : cell) text.append(letter == '"' ? 2 : 1, letter);
        text += {'"', separator};
      }
      text.back() = '\n';
    }
    std::string_view rest = text;
    for (const Texts& expected : rows) {
      CsvRow row;
      rest = cut_row(rest, {separator}, row);
      EXPECT_EQ(texts_of(row), expected) << text;
    }
    EXPECT_EQ(rest, "");
  }
}

TEST(Csv, AQuoteThatIsNotClosedShows) {
  for (const char* text : {"1,\"a\n2,b\n", "1,\"a\n2,\"b\n", "1,\"a"})
    EXPECT_TRUE(read_csv(text).rows[0][1].has_open_quote()) << text;
  for (const char* text : {"1,\"a\nb\"\n", "1,5\" disk\n", "1,\"5\"\"\"", "# a,\"b\n1,2"})
    EXPECT_FALSE(read_csv(text).rows.at(0).at(1).has_open_quote()) << text;
}

TEST(Csv, AWholeTextShowsItsSeparator) {
  const CsvTable table = read_csv("# a, b\n\n1,5;x|y\n#N/A;z");
  EXPECT_EQ(table.separator, ';');
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_THAT(texts_of(table.rows[0]), ElementsAre("1,5", "x|y"));
  EXPECT_EQ(read_csv("1,a;b\n2,c").separator, ',');
}

}  // namespace
}  // namespace spiketrace::formats
