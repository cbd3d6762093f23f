#include "master/resident/crew.h"

#include <cmath>

#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

// Shorter products are timed too roughly to say who is fast.
constexpr double kShortestTiming = 0.02;

std::vector<shard::Notes> notes_in(const StepAnswer& answer) {
  std::vector<shard::Notes> notes;
  for (ByteReader reader(answer.notes); !reader.is_at_end();) reader.get(notes.emplace_back());
  return notes;
}

std::vector<HolderId> ids_of(const std::vector<Applicant>& applicants) {
  std::vector<HolderId> ids(applicants.size());
  std::ranges::transform(applicants, ids.begin(), [](const Applicant& each) { return each.holder.id; });
  return ids;
}

double slowest(const std::vector<shard::Notes>& notes, double shard::Notes::*seconds) {
  double most = 0;
  for (const shard::Notes& of_seat : notes) most = std::max(most, of_seat.*seconds);
  return most;
}

}  // namespace

Crew::Crew(Holders& holders, const Space& space, const std::vector<Space>& parts, MemoryNeed need,
           const Monitor& monitor)
    : holders_(holders), parts_(parts), need_(std::move(need)), monitor_(monitor) {
  for (const Space& part : parts) costs_.emplace_back(space, part);
  largest_ = std::ranges::max_element(parts, {}, &Space::size) - parts.begin();
  constexpr std::size_t kSmallestPiece = 1 << 20;
  const std::size_t bytes =
      need_(false, 1).widest * (rounded_runs(parts[largest_].size()) * sizeof(RoundedRun));
  program_.piece_bytes = std::max(kSmallestPiece, bytes / Holders::kFullPieces);
  holders.begin(bytes + bytes / 2 + kSmallestPiece);  // the heads of fragments are under half their runs
}

std::vector<Applicant> Crew::applicants() {
  std::vector<Applicant> found;
  for (Holder& holder : holders_.present()) {
    HolderPace pace = holders_.paces[holder.id];
    // Until a product has been timed, a delay cannot be weighed against it.
    if (work_ == 0) pace.delay = 0;
    found.push_back({std::move(holder), pace});
  }
  return found;
}

// The others are used only for their memory. At the start of a job, nobody is prepared yet.
std::vector<Applicant> Crew::dependable(std::vector<Applicant> applicants) const {
  std::erase_if(applicants, [&](const Applicant& each) {
    return each.pace.was_given_up || (number_ != 0 && !each.holder.is_prepared);
  });
  return applicants;
}

std::optional<Division> Crew::divide_among(const std::vector<Applicant>& applicants, bool may_spill) const {
  return divide_rows(applicants, need_, costs_[largest_], work_ == 0 ? 1 : work_, may_spill);
}

void Crew::assemble(const std::function<bool()>& may_spill) {
  std::optional<Division> division;
  while (!division) {
    const std::vector<Applicant> present = applicants();
    const std::vector<Applicant> preferred = dependable(present);
    considered_ = ids_of(preferred);
    division = divide_among(preferred, false);
    if (!division) division = divide_among(present, false);
    if (!division && (division = divide_among(present, true)) && !may_spill()) division.reset();
    if (!division) holders_.wait(describe_lack(present, need_));
  }
  division_ = std::move(*division);

  const SeatMemory need = need_(division_.is_tight, 1);
  shard::Hold hold{
      {}, std::vector<shard::Functions>(parts_.size(), {0}), need.vectors, need.widest, division_.spills};
  first_seats_ = {0};
  for (const Division::Member& member : division_.members) {
    for (std::size_t rank = 0; rank < member.ends.size(); ++rank) {
      hold.seats.push_back({member.holder.id, rank});
      for (std::size_t s = 0; s < parts_.size(); ++s) {
        const std::size_t size = parts_[s].size();
        const double runs = costs_[s].functions_before(member.ends[rank]) * double(rounded_runs(size));
        hold.boundaries[s].push_back(std::min<std::size_t>(size, std::llround(runs) * kRoundedRun));
      }
    }
    first_seats_.push_back(hold.seats.size());
  }
  widest_ = need.widest;
  boundaries_ = hold.boundaries;
  program_.division = ++number_;
  program_.instructions = {{0, std::move(hold)}};
  expected_.clear();
  arriving_.clear();
  timings_ = 0;
}

bool Crew::should_regroup(Progress progress) {
  // On a busy machine speeds never settle. Each move waits so much longer than the last, or a search might
  // never get further.
  constexpr std::uint64_t kGrowthOfPatience = 4;
  const std::vector<Applicant> present = applicants();
  const std::vector<Applicant> preferred = dependable(present);
  const bool are_the_same = ids_of(preferred) == considered_;
  if (are_the_same && (timings_ < timings_to_trust_ || present.size() == 1)) return false;
  const std::optional<Division> better = divide_among(preferred, false);
  if (!better) return false;
  double seconds = 0;
  for (const Division::Member& member : division_.members) {
    const auto applicant =
        std::ranges::find(present, member.holder.id, [](const Applicant& each) { return each.holder.id; });
    if (applicant == present.end()) return false;  // the next step will tell whether it is gone
    seconds = std::max(seconds, applicant->seconds_for(member.to() - member.from, work_ == 0 ? 1 : work_));
  }
  // Until a product has been timed, the sending cannot be weighed against it.
  if (work_ == 0) progress.functions_of_roots = 0;
  if (!division_.spills && !is_worth_moving(seconds, better->seconds, progress)) return false;
  if (are_the_same) timings_to_trust_ *= kGrowthOfPatience;
  return true;
}

void Crew::disband(const std::string& why) {
  if (!why.empty()) monitor_.note({"{}: the rows are divided anew", why});
  ++number_;
  program_.instructions.clear();
  expected_.clear();
  arriving_.clear();
  throw VectorsLost();
}

void Crew::expel(const Holder& holder) {
  holders_.distrust(holder);
  disband("");
}

Interval Crew::rows_of(std::size_t sector, Interval seats) const {
  return {boundaries_[sector][seats.first], boundaries_[sector][seats.last]};
}

std::unique_ptr<const Crew::Name> Crew::new_name() {
  return std::make_unique<const Name>(next_id_++, number_, dropped_);
}

bool Crew::knows(const Name* name) const { return name != nullptr && name->division == number_; }

void Crew::add(std::size_t sector, shard::Operation operation, Expected expected) {
  if (!dropped_->empty()) program_.instructions.push_back({0, shard::Drop{take_dropped()}});
  program_.instructions.push_back({sector, std::move(operation)});
  if (expected.take) expected_.push_back(std::move(expected));
}

std::vector<Holders::Reply> Crew::take_step(Interval members) {
  // A member may come back for as long as it would take to replace it, within these seconds.
  constexpr double kLeastGrace = 0.25, kMostGrace = 2, kProductsToReplace = 3;
  ++program_.step;
  Holders::Step step{.members = {},
                     .program = bytes_of_values(program_),
                     .keep_piece = {},
                     .grace = std::clamp(kProductsToReplace * product_seconds_, kLeastGrace, kMostGrace)};
  program_.instructions.clear();
  for (std::size_t m = members.first; m < members.last; ++m) {
    const Division::Member& member = division_.members[m];
    step.members.push_back({member.holder.id, member.from, member.to()});
  }
  const auto slots = std::exchange(arriving_, {});
  std::uint64_t missing = 0;
  for (const auto& slot : slots) missing += slot->bytes();
  const auto keep_piece = [&](ByteView piece) {
    shard::for_each_fragment(piece, [&](const shard::FragmentHead& head, std::span<const RoundedRun> runs) {
      slots.at(head.slot)->write(head.first, std::as_bytes(runs));
      missing -= runs.size_bytes();
    });
  };
  if (!slots.empty()) step.keep_piece = keep_piece;
  try {
    std::vector<Holders::Reply> replies = holders_.take_step(std::move(step));
    if (missing != 0) throw std::runtime_error("the pieces of a trial vector do not make up all of it");
    return replies;
  } catch (const HolderLost& loss) {
    disband(loss.what());
  }
}

void Crew::run() {
  if (program_.instructions.empty()) return;
  std::size_t width = 0;
  for (const shard::Instruction& instruction : program_.instructions)
    if (const auto* multiply = std::get_if<shard::Multiply>(&instruction.operation))
      width = multiply->results.size();
  const std::vector<Expected> expected = std::exchange(expected_, {});
  std::size_t sums = 0, lists = 0;
  for (const Expected& each : expected) sums += each.sums, lists += each.lists;

  const Stopwatch clock;
  const std::vector<Holders::Reply> replies = take_step({0, division_.members.size()});
  StepAnswer total{std::vector<double>(sums), {}};
  std::vector<std::vector<shard::Notes>> notes;
  for (std::size_t m = 0; m < replies.size(); ++m) {
    const std::vector<double>& own = replies[m].answer.sums;
    notes.push_back(notes_in(replies[m].answer));
    const bool is_sound =
        own.size() == sums && std::ranges::all_of(own, [](double sum) { return std::isfinite(sum); }) &&
        std::ranges::all_of(notes.back(),
                            [&](const shard::Notes& each) { return each.lists.size() == lists; });
    if (!is_sound && division_.members[m].holder.is_own) throw std::runtime_error("a vector is not finite");
    if (!is_sound) expel(division_.members[m].holder);
    total.add({own, {}});
  }
  if (width != 0) {
    statistics_.record(width, product_seconds_ = clock.seconds());
    learn(width, replies, notes);
  }

  sums = lists = 0;
  for (const Expected& each : expected) {
    Results results{std::span(total.sums).subspan(sums, each.sums), {}};
    for (std::size_t m = 0; m < notes.size() && each.lists != 0; ++m)
      for (const shard::Notes& of_seat : notes[m])
        results.lists.push_back(std::span(of_seat.lists).subspan(lists, each.lists));
    each.take(results);
    sums += each.sums;
    lists += each.lists;
  }
}

void Crew::run_and_log(std::vector<std::shared_ptr<LogEntry>> slots) {
  run();
  arriving_ = std::move(slots);
}

void Crew::run_on(std::size_t member, std::size_t sector, shard::Operation operation) {
  program_.instructions.push_back({sector, std::move(operation)});
  take_step({member, member + 1});
}

// Products differ in cost, so speeds have meaning only beside each other. Their total stays as it was.
void Crew::learn(std::size_t width, const std::vector<Holders::Reply>& replies,
                 const std::vector<std::vector<shard::Notes>>& notes) {
  IndexStatistics& index = statistics_.index;
  index.bytes = 0;
  index.kept = 1;
  double tables = 0, groups = 0, shortest = HUGE_VAL;
  for (const std::vector<shard::Notes>& of_member : notes) {
    tables = std::max(tables, slowest(of_member, &shard::Notes::table_seconds));
    groups = std::max(groups, slowest(of_member, &shard::Notes::group_seconds));
    shortest = std::min(shortest, slowest(of_member, &shard::Notes::product_seconds));
    for (const shard::Notes& of_seat : of_member)
      index.bytes += of_seat.index_bytes, index.kept = std::min(index.kept, of_seat.index_kept);
  }
  index.seconds += tables;
  index.seconds_in_products += groups;
  if (tables + groups > 0 || !(shortest > 0) || product_seconds_ < kShortestTiming * double(width)) return;

  std::vector<double> rates;
  double measured = 0, assumed = 0;
  for (std::size_t m = 0; m < notes.size(); ++m) {
    const Division::Member& member = division_.members[m];
    measured +=
        rates.emplace_back((member.to() - member.from) / slowest(notes[m], &shard::Notes::product_seconds));
    assumed += holders_.paces[member.holder.id].speed * member.holder.threads();
  }
  work_ = assumed / measured;
  constexpr double kTrustInOneTiming = 0.6;
  for (std::size_t m = 0; m < notes.size(); ++m) {
    const Holder& holder = division_.members[m].holder;
    HolderPace& pace = holders_.paces[holder.id];
    pace.speed *= std::pow(rates[m] * work_ / holder.threads() / pace.speed, kTrustInOneTiming);
    pace.delay +=
        kTrustInOneTiming *
        (std::max(0.0, replies[m].seconds - slowest(notes[m], &shard::Notes::seconds)) - pace.delay);
  }
  ++timings_;
}

}  // namespace sigmaq
