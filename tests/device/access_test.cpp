#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/support/errors.h"
#include "tests/device/test_device.h"

namespace sigmaq::samples {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr DeviceDemand kSmallDemand{.determinants = 10};

TEST(DeviceAccess, AnUnknownNameIsRefused) {
  EXPECT_EQ(device_named("cpu"), DeviceChoice::kCpu);
  EXPECT_THROW(device_named("cuda"), InputError);
  EXPECT_THROW(device_named(""), InputError);
}

TEST(DeviceAccess, TheCoresKeepWhatIsTheirsOrIsSmall) {
  EXPECT_FALSE(WatchedAccess(DeviceChoice::kCpu).is_wanted_for({.determinants = 1e10}));
  EXPECT_FALSE(WatchedAccess(DeviceChoice::kAuto).is_wanted_for(kSmallDemand));
}

TEST(DeviceAccess, TheRanksOfANodeTakeItsDevicesInBlocks) {
  const EmulatedWith count("COUNT", 2);
  std::vector<std::string> taken(4);
  for (int rank = 0; rank < 4; ++rank) taken[rank] = WatchedAccess().take_turn(rank, 4);
  EXPECT_THAT(taken, ElementsAre(taken[0], taken[0], testing::Ne(taken[0]), taken[2]));
}

TEST(DeviceAccess, ProcessesThatKnowNothingOfEachOtherTakeDifferentDevices) {
  const EmulatedWith count("COUNT", 16);
  WatchedAccess first, second;
  ASSERT_TRUE(first.is_wanted_for(kSmallDemand) && second.is_wanted_for(kSmallDemand));
  EXPECT_NE(first.with_room_for(1)->description().name, second.with_room_for(1)->description().name);
}

TEST(DeviceAccess, ProcessesThatShareADeviceShareItsMemory) {
  const EmulatedWith memory("BYTES", 1e7);
  WatchedAccess access;
  access.share_with(4);
  ASSERT_TRUE(access.is_wanted_for(kSmallDemand));
  EXPECT_NE(access.with_room_for(2e6), nullptr);
  EXPECT_EQ(access.with_room_for(3e6), nullptr);
}

TEST(DeviceAccess, ADeviceThatWasFullStillServesSmallerSolvesAndOneThatFailedServesNone) {
  WatchedAccess access;
  ASSERT_TRUE(access.is_wanted_for(kSmallDemand));
  ASSERT_NE(access.with_room_for(1e6), nullptr);
  access.give_up({device::Failure::kFull, "full"});
  ASSERT_TRUE(access.is_wanted_for(kSmallDemand));
  EXPECT_EQ(access.with_room_for(9e5), nullptr);
  EXPECT_NE(access.with_room_for(1e5), nullptr);
  access.give_up({device::Failure::kBroken, "broken"});
  EXPECT_FALSE(access.is_wanted_for(kSmallDemand));
}

TEST(DeviceAccess, ADeviceThatFailsAsItIsOpenedIsNamedOnceAndNotUsed) {
  const EmulatedWith fault("FAILS_AT", 3);
  WatchedAccess access;
  EXPECT_FALSE(access.is_wanted_for(kSmallDemand));
  EXPECT_FALSE(access.is_wanted_for(kSmallDemand));
  EXPECT_THAT(access.notes, ElementsAre(HasSubstr("emulated device 0 has failed")));
}

}  // namespace
}  // namespace sigmaq::samples
