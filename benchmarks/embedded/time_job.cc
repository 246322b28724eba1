// Prints the processor time, in seconds, of the fastest of several runs of one job on a model's bytes.

#include <onnx_light/onnx_optim/analysis.h>
#include <onnx_light/onnx_optim/simplify.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fstream>

namespace {

using namespace onnx_light::onnx_optim;

void RunJob(std::string_view job, const std::string& model) {
  if (job == "infer_shapes") return static_cast<void>(InferShapes(model));
  if (job == "simplify") return static_cast<void>(Simplify(model));
  const Analysis analysis = Analysis::FromBytes(model);
  Analysis::Sizes wanted;
  for (const std::string& dim : analysis.InputDims()) {
    wanted[dim] = 77;
    if (job == "legal_sizes") analysis.Legal(dim);
  }
  if (job == "nearest") analysis.Nearest(wanted);
  if (job == "cost") analysis.Cost();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: time_job JOB MODEL\n");
    return 2;
  }
  std::string model(std::filesystem::file_size(argv[2]), '\0');
  std::ifstream(argv[2], std::ios::binary).read(model.data(), static_cast<std::streamsize>(model.size()));

  std::vector<std::clock_t> times;
  while (times.size() < 3 || std::clock() < CLOCKS_PER_SEC / 2) {
    const std::clock_t start = std::clock();
    RunJob(argv[1], model);
    times.push_back(std::clock() - start);
  }
  std::printf("%.9f\n", static_cast<double>(*std::min_element(times.begin(), times.end())) / CLOCKS_PER_SEC);
}
