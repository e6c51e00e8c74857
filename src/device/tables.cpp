#include "device/tables.hpp"

#include <utility>

#include "core/buffer.hpp"
#include "device/device.hpp"

namespace dfft {

Address TableBuilder::add(Index bytes, std::function<void(std::byte*)> fill) {
  const Address address = take_scratch(buffer_, bytes_, bytes);
  if (bytes > 0) fills_.emplace_back(address.offset, std::move(fill));
  return address;
}

Address TableBuilder::add_reals(const std::vector<double>& values, DType dtype, Index repeats) {
  return in_precision(dtype, [&]<class T>(T /*precision*/) {
    std::vector<T> numbers;
    numbers.reserve(values.size() * repeats);
    for (const double value : values) numbers.insert(numbers.end(), repeats, static_cast<T>(value));
    return add(std::move(numbers));
  });
}

std::shared_ptr<std::byte> TableBuilder::upload(Device& device) {
  if (bytes_ == 0) return nullptr;
  const HostBuffer filled(bytes_);
  std::fill_n(filled.data(), bytes_, std::byte{0});
  for (const auto& [offset, fill] : std::exchange(fills_, {})) fill(filled.data() + offset);
  std::shared_ptr<std::byte> memory = device.allocate(bytes_);
  device.copy(filled.data(), memory.get(), bytes_, StoreMode::cached);
  device.finish();
  return memory;
}

}  // namespace dfft
