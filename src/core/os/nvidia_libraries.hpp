// NVIDIA's libraries, which pip and conda install in folders that the loader does not search.
#pragma once

#include <string>

namespace dfft {

constexpr const char* kNvidiaDriver = "libcuda.so.1";

bool is_loaded(const std::string& soname);

// Loads it for good, from the first of: the loader's own folders, those of pip beside a CUDA
// runtime that is loaded, the active virtual environment, and the active conda environment.
// On failure it returns null, and dlerror() says why.
void* open_nvidia_library(const std::string& soname);

}  // namespace dfft
