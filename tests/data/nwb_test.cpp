#include "data/recordings/nwb.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "formats/hdf5_writer.h"
#include "support/errors.h"
#include "support/files.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;

/// Four trials, with only such columns as are no classes.
class NwbTrialsTable : public InFolder {
 protected:
  NwbTrialsTable() {
    file_.add("nwb_version", "2.7.0");
    add("id", {0, 1, 2, 3});
    add("start_time", {0, 1, 2, 3});
    add("go_time", {0.1, 0.1, 0.2, 0.2});
    add("speed", {0.3, 0.1, 0.4, 0.15});
    add("session", {7, 7, 7, 7});
    add("licks", {1, 1, 2, 2});
    add("licks_index", {2, 2, 3, 4});
  }

  void add(const std::string& name, const std::vector<double>& values) {
    file_.add("intervals/trials/" + name, Tensor::from({4}, values));
  }
  data::TrialTimes times() { return data::read_trial_times(write("a.nwb", file_.bytes())); }
  data::TrialLabels read(const std::optional<std::string>& column = std::nullopt) {
    return data::read_trial_labels(write("a.nwb", file_.bytes()), 4, column);
  }

  formats::Hdf5Writer file_;
};

TEST_F(NwbTrialsTable, TheOnlyColumnOfClassesLabelsThem) {
  add("stop_time", {0.5, 1.5, 2.5, 3});
  EXPECT_THAT([&] { read(); }, Refuses<ValueError>("looks like classes", "speed", "--columns"));
  file_.add("intervals/trials/side", {"left", "right", "right", "left"}, {4});
  const data::TrialLabels trials = read();
  EXPECT_TRUE(data::has_nwb_trials("a.nwb"));
  EXPECT_THAT(times().starts, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(times().stops, ElementsAre(0.5, 1.5, 2.5, 3));
  EXPECT_EQ(trials.column, "side");
  EXPECT_THAT(trials.labels, ElementsAre("left", "right", "right", "left"));

  add("contrast", {0.25, 1, 1, 0.25});
  EXPECT_THAT([&] { read(); }, Refuses<ValueError>("any of contrast, side", "--columns"));
  EXPECT_THAT(read("contrast").labels, ElementsAre("0.25", "1", "1", "0.25"));
  EXPECT_THAT([&] { read("licks"); }, Refuses<ValueError>("no column 'licks'"));
  add("label", {0, 1, 2, 3});
  EXPECT_EQ(read().column, "label");
}

TEST_F(NwbTrialsTable, ATrialWithoutAnEndIsRefused) {
  add("stop_time", {0.5, NAN, 2.5, 3});
  EXPECT_THAT([&] { times(); }, Refuses<FileError>("trial 1", "from 1 to nan s"));
}

}  // namespace
}  // namespace spiketrace::test
