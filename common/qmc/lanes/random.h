namespace sigmaq::qmc::HWY_NAMESPACE {

// Blackman and Vigna's xoshiro256++, one in each lane.
class Random {
 public:
  explicit Random(RandomStream stream) {
    for (std::size_t k = 0; k < state_.size(); ++k) state_[k] = key_word(stream, k);
  }

  // Between 0 and 1, and neither.
  HWY_INLINE Real uniform() {
    const hn::RebindToUnsigned<Tag> words;
    const auto s0 = hn::LoadU(words, &state_[0]);
    const auto s1 = hn::LoadU(words, &state_[kLanes]);
    const auto s2 = hn::Xor(hn::LoadU(words, &state_[2 * kLanes]), s0);
    const auto old_s3 = hn::LoadU(words, &state_[3 * kLanes]);
    const auto s3 = hn::Xor(old_s3, s1);
    hn::StoreU(hn::Xor(s0, s3), words, &state_[0]);
    hn::StoreU(hn::Xor(s1, s2), words, &state_[kLanes]);
    hn::StoreU(hn::Xor(s2, hn::ShiftLeft<17>(s1)), words, &state_[2 * kLanes]);
    hn::StoreU(hn::RotateRight<64 - 45>(s3), words, &state_[3 * kLanes]);
    const auto bits = hn::Add(hn::RotateRight<64 - 23>(hn::Add(s0, old_s3)), s0);
    const Real from_one_to_two = hn::Or(hn::BitCast(Tag(), hn::ShiftRight<12>(bits)), Real(1).lanes);
    return from_one_to_two - (1 - 0x1p-53);
  }

  HWY_INLINE Triple direction() {
    const Real z = 2 * uniform() - 1;
    const Real angle = 2 * std::numbers::pi * uniform();
    const Real radius = sqrt(1 - z * z);
    return {radius * hn::Cos(Tag(), angle.lanes), radius * hn::Sin(Tag(), angle.lanes), z};
  }

  // The length of three normal numbers. Its square is -2 log u for two of them, by Box and Muller, and the
  // same times a squared sine for the third.
  HWY_INLINE Real gaussian_radius() {
    const Real sine = hn::Sin(Tag(), (std::numbers::pi / 2 * uniform()).lanes);
    const Real two = log(uniform());
    return sqrt(-2 * (two + sine * sine * log(uniform())));
  }

  // With the density r² exp(-r).
  HWY_INLINE Real exponential_radius() {
    Real product = uniform();
    product *= uniform();
    return -log(product * uniform());
  }

 private:
  std::array<std::uint64_t, 4 * kLanes> state_;
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
