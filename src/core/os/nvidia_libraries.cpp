#include "core/os/nvidia_libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

namespace dfft {
namespace {

using Paths = std::vector<std::filesystem::path>;

Paths entries_of(const std::filesystem::path& folder) {
  std::error_code missing;
  return {std::filesystem::directory_iterator(folder, missing), {}};
}

// pip puts each package's libraries in site-packages/nvidia/PACKAGE/lib.
void add_pip_folders(const std::filesystem::path& nvidia, Paths& folders) {
  for (const std::filesystem::path& package : entries_of(nvidia))
    folders.push_back(package / "lib");
}

// Only folders that the user has chosen, or from which the process already runs code.
Paths package_folders() {
  Paths folders;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t /*size*/, void* found) {
        const std::filesystem::path file =
            std::filesystem::path(loaded->dlpi_name).lexically_normal();
        const std::filesystem::path above = file.parent_path().parent_path().parent_path();
        if (file.filename().native().starts_with("libcudart.so") && above.filename() == "nvidia")
          add_pip_folders(above, *static_cast<Paths*>(found));
        return 0;
      },
      &folders);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = secure_getenv(variable);
    if (prefix == nullptr || *prefix != '/') continue;
    const std::filesystem::path lib = std::filesystem::path(prefix) / "lib";
    for (const std::filesystem::path& python : entries_of(lib))
      add_pip_folders(python / "site-packages/nvidia", folders);
    folders.push_back(lib);
  }
  return folders;
}

}  // namespace

bool is_loaded(const std::string& soname) {
  void* library = dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library != nullptr;
}

void* open_nvidia_library(const std::string& soname) {
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
  if (void* library = dlopen(soname.c_str(), kFlags)) return library;
  for (const std::filesystem::path& folder : package_folders()) {
    std::error_code unreadable;
    if (exists(folder / soname, unreadable)) return dlopen((folder / soname).c_str(), kFlags);
  }
  return dlopen(soname.c_str(), kFlags);
}

}  // namespace dfft
