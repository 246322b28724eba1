// Prints the processor time, in seconds, of the fastest bytes-to-bytes inference of a model file.

#include <onnx_light/onnx_optim/shape_inference.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fstream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: time_inference MODEL\n");
    return 2;
  }
  std::string model(std::filesystem::file_size(argv[1]), '\0');
  std::ifstream(argv[1], std::ios::binary).read(model.data(), static_cast<std::streamsize>(model.size()));

  std::vector<std::clock_t> times;
  while (times.size() < 3 || std::clock() < CLOCKS_PER_SEC / 2) {
    const std::clock_t start = std::clock();
    onnx_light::onnx_optim::InferShapes(model);
    times.push_back(std::clock() - start);
  }
  std::printf("%.9f\n", static_cast<double>(*std::min_element(times.begin(), times.end())) / CLOCKS_PER_SEC);
}
