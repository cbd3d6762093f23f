#include "common/jobs/perturbation_job.h"

#include <cmath>
#include <deque>
#include <stdexcept>

#include "common/jobs/chemistry_blobs.h"
#include "common/support/first_touch.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// A unit's result is its sums, and then its candidates as a score and two strings. A score of zero marks an
// empty place.
struct UnitLayout {
  UnitLayout(const PerturbationPass& pass, int orbitals)
      : words(words_for(orbitals)),
        sums_bytes(pass.weights.size() * sizeof(PerturbationSums)),
        bytes(candidate_at(pass.candidates_per_unit)) {}

  std::size_t candidate_at(std::size_t i) const { return sums_bytes + 8 * (1 + 2 * words) * i; }

  std::size_t words, sums_bytes, bytes;
};

// The coefficients follow it. They are copied from the blob straight to their place.
struct StatesHead {
  std::vector<double> energies;
  bool is_mirrored = false;

  static auto fields(auto& m) { return std::tie(m.energies, m.is_mirrored); }
};

struct PassInput {
  PerturbationPass pass;
  std::vector<std::uint64_t> seeds{};  // the screening's, if it has one

  static auto fields(auto& m) {
    return std::tie(m.pass.set, m.pass.screening.threshold, m.pass.weights, m.pass.units,
                    m.pass.candidates_per_unit, m.seeds);
  }
};

PerturbedStates decode_states(ByteView space, ByteView vectors) {
  ByteReader reader(vectors);
  const auto head = reader.get<StatesHead>();
  PerturbedStates states{decode_space(space), head.energies, {}, head.is_mirrored};
  const ByteView coefficients = reader.view_array<double>();
  states.coefficients.resize(coefficients.size() / sizeof(double));
  if (states.coefficients.empty() ||
      states.coefficients.size() != states.space.size() * states.energies.size() ||
      (states.is_mirrored && states.space.strings[kAlpha] != states.space.strings[kBeta]))
    throw std::runtime_error("the states do not fit their space");
  touch_pages(states.coefficients.data(), coefficients.size());
  std::memcpy(states.coefficients.data(), coefficients.data(), coefficients.size());
  return states;
}

Symmetry decode_labels(ByteView bytes, int orbitals) {
  Symmetry symmetry{ByteReader(bytes).get_array<int>()};
  for (const int label : symmetry.labels)
    symmetry.bits = std::max<int>(symmetry.bits, std::bit_width(unsigned(label)));
  if (std::ssize(symmetry.labels) != orbitals || symmetry.bits > kMostLabelBits)
    throw std::runtime_error("the labels do not fit the integrals");
  return symmetry;
}

class PerturbationWorker : public Worker {
 public:
  PerturbationWorker(std::span<const ByteView> blobs, const Resources& resources,
                     std::shared_ptr<const PerturbationTables> tables)
      : resources_(resources), tables_(std::move(tables)) {
    if (blobs.size() < 2 || blobs.size() % 2 != 0)
      throw std::runtime_error("a perturbation job has pairs of blobs");
    omp_set_num_threads(resources_.threads);
    if (!tables_) {
      const Integrals integrals = decode_integrals(blobs[0]);
      tables_ = std::make_shared<PerturbationTables>(integrals, decode_labels(blobs[1], integrals.orbitals));
    }
    orbitals_ = tables_->blocks.orbitals();
    for (std::size_t b = 2; b < blobs.size(); b += 2)
      if (sets_.emplace_back(decode_states(blobs[b], blobs[b + 1])).space.orbitals() != orbitals_)
        throw std::runtime_error("the space does not fit the integrals");
  }

  void begin_round(ByteView input) override {
    omp_set_num_threads(resources_.threads);
    const auto [pass, seeds] = ByteReader(input).get<PassInput>();
    if (pass.set != pass_.set) perturbation_.reset();
    pass_ = pass;
    if (!seeds.empty()) pass_.screening.seed = seeds.back();
    if (pass_.set >= sets_.size() || pass_.weights.size() != sets_[pass_.set].energies.size() ||
        pass_.units == 0)
      throw std::runtime_error("the round does not fit the job");
    if (!perturbation_) perturbation_ = std::make_unique<Perturbation>(*tables_, sets_[pass_.set]);
  }

  std::size_t result_size(UnitRange units) const override {
    if (units.first > units.last || units.last > pass_.units)
      throw std::runtime_error("the task lies outside its round");
    return UnitLayout(pass_, orbitals_).bytes * units.size();
  }

  void run(UnitRange units, std::span<std::byte> result) override {
    omp_set_num_threads(resources_.threads);
    const UnitLayout layout(pass_, orbitals_);
    std::deque<BestCandidates> best;
    for (std::uint32_t u = 0; u < units.size(); ++u) best.emplace_back(pass_.candidates_per_unit);
    std::vector<Perturbation::Batch> batches;
    for (std::uint32_t b = 0; b < count_batches(sets_[pass_.set].space); ++b)
      if (const std::uint32_t u = b % pass_.units - units.first; u < units.size())
        batches.push_back({b, &best[u]});
    // The rest of the memory is for the tables, the states and the candidates.
    const std::vector<PerturbationSums> sums =
        perturbation_->run(batches, pass_.screening, pass_.weights, resources_.memory / 2);
    parallel_for(units.size(), [&](std::size_t u) {
      std::ranges::fill(result.subspan(u * layout.bytes, layout.bytes), std::byte{});
    });
    const std::size_t states = pass_.weights.size();
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const std::size_t u = batches[i / states].index % pass_.units - units.first;
      reinterpret_cast<PerturbationSums*>(&result[u * layout.bytes])[i % states] += sums[i];
    }
    parallel_for(units.size(), [&](std::size_t u) {
      for (std::size_t i = 0; const Candidate& candidate : best[u].take()) {
        Word* const place = reinterpret_cast<Word*>(&result[u * layout.bytes + layout.candidate_at(i++)]);
        place[0] = std::bit_cast<Word>(double(candidate.score));
        perturbation_->write_strings(candidate, {place + 1, layout.words},
                                     {place + 1 + layout.words, layout.words});
      }
    });
  }

 private:
  ReleaseOnExit release_;
  Resources resources_;
  int orbitals_ = 0;
  std::shared_ptr<const PerturbationTables> tables_;
  std::vector<PerturbedStates> sets_;
  PerturbationPass pass_;
  std::unique_ptr<Perturbation> perturbation_;
};

// Calls add(state, sums) and offer(score, alpha, beta) for all that some units' results hold.
template <class Add, class Offer>
void read_units(const UnitLayout& layout, ByteView units, const Add& add, const Offer& offer) {
  std::vector<Word> record(1 + 2 * layout.words);
  for (; !units.empty(); units = units.subspan(layout.bytes)) {
    ByteReader reader(units);
    for (std::size_t k = 0; k < layout.sums_bytes / sizeof(PerturbationSums); ++k)
      add(k, reader.get<PerturbationSums>());
    for (std::size_t at = layout.sums_bytes; at < layout.bytes; at += 8 * record.size()) {
      std::memcpy(record.data(), &units[at], 8 * record.size());
      if (record[0] != 0)
        offer(std::bit_cast<double>(record[0]), String(record).subspan(1, layout.words),
              String(record).last(layout.words));
    }
  }
}

bool is_plausible(const UnitLayout& layout, ByteView units, int orbitals, std::array<int, 2> electrons) {
  const auto fits = [&](String string, Spin spin) {
    return electrons_in(string) == electrons[spin] &&
           (orbitals % 64 == 0 || string.back() >> orbitals % 64 == 0);
  };
  bool is_sound = true;
  read_units(
      layout, units,
      [&](std::size_t, const PerturbationSums& sums) {
        is_sound &= std::isfinite(sums.pt2 + sums.gain + sums.norm + sums.pt2_variance) && sums.gain >= 0 &&
                    sums.norm >= 0;
      },
      [&](double score, String alpha, String beta) {
        is_sound &= score > 0 && fits(alpha, kAlpha) && fits(beta, kBeta);
      });
  return is_sound;
}

}  // namespace

JobDefinition perturbation_job(const Integrals& integrals, const Symmetry& symmetry) {
  ByteWriter labels;
  labels.put_array(symmetry.labels);
  JobDefinition job{std::string(kPerturbationKind), {}};
  job.blobs.push_back(encode(integrals));
  job.blobs.push_back(labels.take());
  return job;
}

JobDefinition perturbation_job_without_integrals() { return {std::string(kPerturbationKind), {{}, {}}}; }

void add_states(JobDefinition& job, const PerturbedStates& states) {
  ByteWriter vectors;
  vectors.put(StatesHead{states.energies, states.is_mirrored});
  vectors.put_array(states.coefficients);
  job.blobs.push_back(encode(states.space));
  job.blobs.push_back(vectors.take());
}

PassResult run_pass(Executor& executor, const PerturbationPass& pass, int orbitals,
                    std::array<int, 2> electrons) {
  const UnitLayout layout(pass, orbitals);
  PassInput sent{pass};
  if (pass.screening.seed) sent.seeds = {*pass.screening.seed};
  ByteWriter input;
  input.put(sent);
  Round round{input.take(), {}, [&](UnitRange, ByteView units) {
                return is_plausible(layout, units, orbitals, electrons);
              }};
  for (std::size_t unit = 0; unit <= pass.units; ++unit) round.result_offsets.push_back(unit * layout.bytes);
  LargeVector<std::byte> bytes(round.result_offsets.back());
  executor.run_round(round, bytes);

  PassResult result{std::vector<PerturbationSums>(pass.weights.size()),
                    {{StringList(orbitals), StringList(orbitals)}, {}}};
  for (StringList* strings : {&result.candidates.determinants.alpha, &result.candidates.determinants.beta})
    strings->reserve(pass.units * pass.candidates_per_unit);
  read_units(
      layout, bytes, [&](std::size_t state, const PerturbationSums& sums) { result.sums[state] += sums; },
      [&](double score, String alpha, String beta) { result.candidates.push_back(alpha, beta, score); });
  return result;
}

std::unique_ptr<Worker> make_perturbation_worker(std::span<const ByteView> blobs, const Resources& resources,
                                                 std::shared_ptr<const PerturbationTables> tables) {
  return std::make_unique<PerturbationWorker>(blobs, resources, std::move(tables));
}

}  // namespace sigmaq
