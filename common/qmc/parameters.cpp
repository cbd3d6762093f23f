#include "common/qmc/parameters.h"

#include "common/support/errors.h"

namespace sigmaq::qmc {
namespace {

constexpr std::uint32_t kParametersVersion = 1;

}  // namespace

void check(const Parameters& parameters) {
  if (parameters.method != Method::kVmc && parameters.method != Method::kDmc)
    throw InputError("the method is neither VMC nor DMC");
  // The carried weights of a smaller population scatter too widely to remove its bias.
  const std::uint32_t fewest = parameters.method == Method::kDmc ? 8 : 1;
  if (parameters.walkers < fewest || parameters.walkers > 1'000'000)
    throw InputError("a population has from {} to 1000000 walkers, not {}", fewest, parameters.walkers);
  if (!(parameters.time_step >= 1e-6 && parameters.time_step <= 1))
    throw InputError("the time step must be from 1e-6 to 1, not {}", parameters.time_step);
  if (!(parameters.warm_up >= 0 && parameters.warm_up <= 1e6))
    throw InputError("the warm-up must last from 0 to 1e6, not {}", parameters.warm_up);
  if (!(parameters.weight_memory >= 0 && parameters.weight_memory <= 100))
    throw InputError("weights are carried for a time from 0 to 100, not {}", parameters.weight_memory);
}

Bytes encode(const Parameters& parameters) {
  ByteWriter writer;
  writer.put(kParametersVersion);
  writer.put(parameters.method);
  writer.put(parameters.walkers);
  writer.put(parameters.time_step);
  writer.put(parameters.warm_up);
  writer.put(parameters.weight_memory);
  return writer.take();
}

Parameters decode_parameters(ByteView bytes) {
  ByteReader reader(bytes);
  if (reader.get<std::uint32_t>() != kParametersVersion)
    throw std::runtime_error("the QMC parameters are damaged, or from a later release of sigmaq");
  const Parameters parameters{reader.get<Method>(), reader.get<std::uint32_t>(), reader.get<double>(),
                              reader.get<double>(), reader.get<double>()};
  check(parameters);
  return parameters;
}

}  // namespace sigmaq::qmc
