#include "master/resident/resident_sector.h"

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Its numbers never change, but where they are known does.
struct ResidentVector : LongVector {
  int layers = kExactLayers;
  mutable std::unique_ptr<const Crew::Name> name;
  mutable Recipes recipe;
  mutable Eigen::VectorXd on_model;  // its numbers on the model's rows, which spares a step to fetch them

  bool has_recipe() const { return recipe.count() != 0; }
};

const ResidentVector& resident(const VectorHandle& vector) {
  return dynamic_cast<const ResidentVector&>(*vector);
}

std::vector<double> numbers_of(const Matrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

Eigen::Map<const Matrix> shaped(std::span<const double> sums, std::size_t rows) {
  return {sums.data(), Eigen::Index(rows), Eigen::Index(rows == 0 ? 0 : sums.size() / rows)};
}

bool are_known_on_model(const Block& vectors) {
  return std::ranges::all_of(vectors,
                             [](const VectorHandle& each) { return resident(each).on_model.size() != 0; });
}

}  // namespace

void ResidentSector::set_model(Model model, double lowest_diagonal) {
  model_ = std::move(model);
  lowest_diagonal_ = lowest_diagonal;
}

Block ResidentSector::recall(const Recipes& recipes, int layers) {
  Block vectors;
  for (Eigen::Index k = 0; k < recipes.count(); ++k) {
    const auto vector = std::make_shared<ResidentVector>();
    vector->layers = layers;
    vector->recipe = recipes.column(k);
    vectors.push_back(vector);
  }
  return vectors;
}

Recipes ResidentSector::recipes_of(const Block& vectors) {
  std::vector<const Recipes*> recipes;
  for (const VectorHandle& vector : vectors) {
    if (!resident(vector).has_recipe()) throw std::logic_error("a vector is not in the log");
    recipes.push_back(&resident(vector).recipe);
  }
  return Recipes::side_by_side(recipes);
}

Block ResidentSector::create(std::size_t count, int layers) {
  Block vectors;
  while (vectors.size() < count) {
    const auto vector = std::make_shared<ResidentVector>();
    vector->layers = layers;
    vector->name = crew_.new_name();
    vectors.push_back(vector);
  }
  return vectors;
}

shard::VectorId ResidentSector::id_of(const VectorHandle& handle) {
  const ResidentVector& vector = resident(handle);
  if (!crew_.knows(vector.name.get())) {
    vector.name = crew_.new_name();
    upload(vector.name->id, recipes_of({handle}), vector.layers);
  }
  return vector.name->id;
}

shard::VectorIds ResidentSector::ids_of(const Block& vectors) {
  shard::VectorIds ids;
  for (const VectorHandle& vector : vectors) ids.push_back(id_of(vector));
  return ids;
}

// A short vector goes along with the next step. Of a long one, each holder is sent only its own rows.
void ResidentSector::upload(shard::VectorId id, const Recipes& recipe, int layers) {
  constexpr std::size_t kShortVector = 1 << 15;
  const auto writing = [&](Interval rows) {
    shard::Write write{id, rows.first,
                       std::vector(layers, std::vector<RoundedRun>(rounded_runs(rows.size())))};
    parallel_runs(rows.size(), kShortVector, [&](std::size_t first, std::size_t last) {
      Vector rest(last - first);
      recipe.read(rows.first + first, rest);
      for (std::vector<RoundedRun>& layer : write.layers) peel_layer(rest, &layer[first / kRoundedRun]);
    });
    return write;
  };
  crew_.add(number_, shard::Allocate{id});
  if (size() <= kShortVector) return crew_.add(number_, writing({0, size()}));
  crew_.run();
  for (std::size_t member = 0; member < crew_.division().members.size(); ++member) {
    const Interval own = crew_.rows_of(number_, crew_.seats_of(member));
    for (std::size_t first = own.first; first < own.last; first += kRowsInTransit)
      crew_.run_on(member, number_, writing(own.within({first, first + kRowsInTransit})));
  }
}

Matrix ResidentSector::ask(shard::Operation operation, std::size_t rows, std::size_t columns) {
  Matrix answer(rows, columns);
  if (answer.size() == 0) return answer;
  crew_.add(number_, std::move(operation),
            {.sums = rows * columns,
             .take = [&](const Crew::Results& results) { answer = shaped(results.sums, rows); }});
  crew_.run();
  return answer;
}

// Their numbers on the model's rows come back with the next step.
void ResidentSector::watch(const Block& vectors) {
  const std::size_t rows = model_.rows.size();
  const auto take = [rows, watched = std::vector<std::weak_ptr<const LongVector>>(
                               vectors.begin(), vectors.end())](const Crew::Results& results) {
    for (Eigen::Index k = 0; k < std::ssize(watched); ++k)
      if (const VectorHandle vector = watched[k].lock())
        resident(vector).on_model = shaped(results.sums, rows).col(k);
  };
  crew_.add(number_, shard::Gather{ids_of(vectors), model_.rows},
            {.sums = rows * vectors.size(), .take = take});
}

Matrix ResidentSector::gather(const Block& vectors, const Rows& rows) {
  if (rows != model_.rows) return ask(shard::Gather{ids_of(vectors), rows}, rows.size(), vectors.size());
  if (!are_known_on_model(vectors)) {
    watch(vectors);
    crew_.run();
  }
  Matrix values(rows.size(), vectors.size());
  for (Eigen::Index k = 0; k < values.cols(); ++k) values.col(k) = resident(vectors[k]).on_model;
  return values;
}

VectorHandle ResidentSector::diagonal() {
  VectorHandle result = create(1).front();
  crew_.add(number_, shard::MakeDiagonal{id_of(result), lowest_diagonal_});
  return result;
}

Block ResidentSector::scatter(const Rows& rows, const Matrix& values) {
  Block results = create(values.cols());
  crew_.add(number_, shard::Scatter{ids_of(results), rows, numbers_of(values)});
  return results;
}

VectorHandle ResidentSector::noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                                   const Rows& skipped) {
  VectorHandle result = create(1).front();
  crew_.add(number_, shard::Noise{id_of(result), id_of(diagonal), seed, shift, skipped});
  return result;
}

Matrix ResidentSector::inner_products(const Block& left, const Block& right) {
  return ask(shard::InnerProducts{ids_of(left), ids_of(right)}, left.size(), right.size());
}

Block ResidentSector::combine(Block columns, const Matrix& factors) {
  const bool have_recipes =
      std::ranges::all_of(columns, [](const VectorHandle& each) { return resident(each).has_recipe(); });
  const Recipes recipes = have_recipes ? recipes_of(columns).times(factors).shortened(log_) : Recipes();
  if (have_recipes && std::ranges::none_of(columns, [&](const VectorHandle& each) {
        return crew_.knows(resident(each).name.get());
      }))
    return recall(recipes, kExactLayers);
  const Matrix on_model =
      are_known_on_model(columns) ? Matrix(gather(columns, model_.rows) * factors) : Matrix();
  Block results = combine_and_round(std::move(columns), factors, kExactLayers);
  for (Eigen::Index k = 0; k < recipes.count(); ++k) resident(results[k]).recipe = recipes.column(k);
  for (Eigen::Index k = 0; k < on_model.cols(); ++k) resident(results[k]).on_model = on_model.col(k);
  return results;
}

Block ResidentSector::combine_and_round(Block columns, const Matrix& factors, int layers) {
  Block results = create(factors.cols(), layers);
  shard::Combine combine{ids_of(results), ids_of(columns), {}, numbers_of(factors), layers};
  columns.clear();
  combine.spent = crew_.take_dropped();
  crew_.add(number_, std::move(combine));
  return results;
}

VectorAlgebra::Corrections ResidentSector::precondition(const Residuals& residuals,
                                                        const VectorHandle& diagonal, const Rows& rows,
                                                        const Matrix& on_rows, std::size_t compared) {
  const std::size_t count = residuals.factors.cols();
  Block results = create(count);
  const Eigen::VectorXd sums = ask(
      shard::Precondition{ids_of(results), ids_of(residuals.columns), numbers_of(residuals.factors),
                          numbers_of(residuals.shifts), id_of(diagonal), rows, numbers_of(on_rows), compared},
      count + (compared + count) * count, 1);
  return {std::move(results), sums.head(Eigen::Index(count)).cwiseSqrt(),
          shaped(std::span(sums.data(), sums.size()).subspan(count), compared + count)};
}

bool ResidentSector::share_an_empty_row(const Block& vectors) {
  return ask(shard::FindEmptyRow{ids_of(vectors)}, 1, 1)(0, 0) != 0;
}

Recipes ResidentSector::publish(std::span<const Layer> layers) {
  // An upload takes steps of its own, so none may come between the slots.
  for (const Layer& layer : layers) id_of(layer.vector);
  std::vector<std::shared_ptr<LogEntry>> slots;
  for (const auto& [vector, number] : layers) {
    crew_.add(number_, shard::Publish{id_of(vector), std::uint32_t(number), std::uint32_t(slots.size())});
    slots.push_back(std::make_shared<LogEntry>(log_, size(), true));
  }
  crew_.run_and_log(slots);
  return {{slots.begin(), slots.end()}, Matrix::Identity(std::ssize(slots), std::ssize(slots))};
}

void ResidentSector::spread(const VectorHandle& vector, int layers, const std::function<void(int)>& use) {
  for (int number = 0; number < layers; ++number) {
    publish(std::array{Layer{vector, number}});
    use(number);
  }
  crew_.run();
}

Block ResidentSector::multiply_layers(std::span<const Layer> layers) {
  const Recipes published = publish(layers);
  for (Eigen::Index k = 0; k < published.count(); ++k) {
    Recipes& recipe = resident(layers[k].vector).recipe;
    if (layers[k].number == 0) recipe = {};
    recipe.entries.push_back(published.entries[k]);
    recipe.factors = Matrix::Ones(std::ssize(recipe.entries), 1);
  }
  Block images = create(layers.size());
  crew_.add(number_, shard::Multiply{ids_of(images)});
  if (const shard::Functions rows = checks_.choose_rows(number_); !rows.empty())
    crew_.add(
        number_, shard::Gather{ids_of(images), rows},
        {.sums = rows.size() * images.size(), .take = [this, published, rows](const Crew::Results& results) {
           checks_.verify(number_, part_, published, rows, shaped(results.sums, rows.size()));
         }});
  return images;
}

Block ResidentSector::multiply(const Block& vectors) {
  std::vector<Layer> layers;
  for (const VectorHandle& vector : vectors)
    for (int number = 0; number < resident(vector).layers; ++number) layers.push_back({vector, number});
  Block images;
  for (std::span<const Layer> left = layers; !left.empty();) {
    const auto together = left.first(next_width(left.size(), crew_.widest()));
    left = left.subspan(together.size());
    Block of_layers = multiply_layers(together);
    for (std::size_t k = 0; k < together.size(); ++k) {
      if (together[k].number == 0) {
        images.push_back(std::move(of_layers[k]));
        continue;
      }
      Block terms;
      terms.push_back(std::move(images.back()));
      terms.push_back(std::move(of_layers[k]));
      images.back() = combine(std::move(terms), Matrix::Ones(2, 1)).front();
    }
  }
  watch(vectors + images);
  return images;
}

// The leading row has the largest numbers, so an error in proportion shows there first.
void ResidentSector::check_image(const VectorHandle& vector, const VectorHandle& image) {
  Eigen::Index leader = 0;
  gather({vector}, model_.rows).col(0).cwiseAbs().maxCoeff(&leader);
  const shard::Functions rows{model_.rows[leader]};
  checks_.verify(number_, part_, recipes_of({vector}), rows, gather({image}, rows));
}

void ResidentSector::save(const VectorHandle& vector,
                          const std::function<void(std::span<const double>)>& write) {
  const Recipes recipe = recipes_of({vector});
  Vector values;
  for (std::size_t first = 0; first < size(); first += values.size()) {
    values.resize(std::min(kRowsInTransit, size() - first));
    recipe.read(first, values);
    write(values);
  }
}

VectorHandle ResidentSector::load(const std::function<void(std::span<double>)>& read) {
  return recall(write_to_log(log_, size(), [&](std::size_t, std::span<double> values) { read(values); }),
                kExactLayers)
      .front();
}

}  // namespace sigmaq
