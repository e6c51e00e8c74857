// How ranks trade short texts, to connect or to find out what went wrong.
#pragma once

#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/error.hpp"

namespace dfft::comm {

class Rendezvous {
 public:
  virtual ~Rendezvous() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // Collective, under the deadline. Gives every rank's bytes, by rank.
  virtual std::vector<std::string> exchange(std::string_view record) = 0;
  // The same, where `records` has one for each rank, and all ranks' are of one size. Gives those
  // that are for this one. By default, every rank gets all and drops the others.
  virtual std::vector<std::string> exchange_each(std::span<const std::string> records);
};

// A failure that every rank has learnt of at the same point, so that they are still in step.
class AgreedError : public Error {
 public:
  using Error::Error;
};

// Exchanges what `make_record` gives. If it throws on any rank, all throw an AgreedError: that rank
// with its own status, and the others with DFFT_ERROR_PEER and its message. A mismatch is one for
// all.
std::vector<std::string> all_or_none(Rendezvous& ranks,
                                     const std::function<std::string()>& make_record);

// Throws DFFT_ERROR_MISMATCH unless the ranks' calls are the same. A call is a name followed by
// "key=value" words, and the message shows the words that differ.
void require_same_call(std::span<const std::string> calls);

// "rank 3" or "ranks 0-2, 5". A long list is cut short.
std::string name_ranks(std::span<const int> ranks);

// Hexadecimal digits that nobody can foresee.
std::string random_token(std::size_t letters);

// Byte strings as one, and back. Unpacking fails for anything that pack() did not make.
std::string pack(std::span<const std::string> records);
std::vector<std::string> unpack(std::string_view packed);

template <class Plain>
std::string to_record(const Plain& value) {
  static_assert(std::has_unique_object_representations_v<Plain>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

[[noreturn]] void refuse_record();

template <class Plain>
Plain from_record(std::string_view record) {
  if (record.size() != sizeof(Plain)) refuse_record();
  Plain value;
  std::memcpy(&value, record.data(), sizeof value);
  return value;
}

}  // namespace dfft::comm
