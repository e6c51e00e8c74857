// What does a rank's arithmetic.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "device/codec.hpp"
#include "device/kernel.hpp"
#include "device/reduction.hpp"
#include "device/stage.hpp"
#include "device/transform.hpp"

namespace dfft {

// Thread-safe. A Device outlives the transforms and kernels that it plans. Its memory may be out of
// the host's reach, and its work may still be under way when a call returns: see gpu.hpp.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string describe() const = 0;

  virtual std::unique_ptr<Transform> plan(const TransformSpec& spec) = 0;
  virtual std::unique_ptr<Kernel> plan(const Operation& operation) = 0;
  // How much of an array a plan should take through several steps at a time.
  virtual Index tile_bytes() const = 0;
  // Of memory of its own; 0 if it has none.
  virtual Index free_bytes() { return 0; }
  // Whether arrays of the host go through it in tiles, which plans must then know how to cut.
  virtual bool streams_host_arrays() const { return false; }

  virtual std::unique_ptr<PipelineKernel> compile(const RowPipeline& pipeline) = 0;
  // Whether compile() makes one kernel of it. Only then may its lines lie in pieces.
  virtual bool fuses(const RowPipeline& /*pipeline*/) { return false; }
  // Whether the device could take either way, and nobody has told it which.
  virtual bool chooses_fusion(const FusionSettings& /*fusion*/) const { return false; }
  // The longest power of two whose Fft goes into one kernel with the rest of its pipeline, or 0.
  virtual Index longest_fused_row(DType /*signal*/, const FusionSettings& /*fusion*/) const {
    return 0;
  }

  // The parts of a pipeline that runs a tile at a time.
  virtual std::unique_ptr<StageKernel> plan(const TileStage& stage, const RowJob& job) = 0;
  // Whether a TransformSpec may have split sides.
  virtual bool takes_split_complex() const { return false; }
  virtual TileResources lanes() const = 0;
  // Deals [0, tasks) to at most `lanes` lanes, in any order. `work` runs what this device planned.
  virtual void for_each(int /*lanes*/, Index tasks, const std::function<void(Range, int)>& work) {
    work({0, tasks}, 0);
  }

  // Uninitialised, and aligned to a cache line at least. copy() fills it from the host.
  virtual std::shared_ptr<std::byte> allocate(Index bytes) = 0;
  // The same as scratch for a run, which may let go of it as soon as it has issued its work.
  virtual std::shared_ptr<std::byte> borrow(Index bytes) { return allocate(bytes); }

  // Combines `count` elements of one or more operands, at any alignment. `out` may be one of them.
  virtual void reduce(const Reduction& reduction, std::span<const std::byte* const> operands,
                      std::byte* out, Index count, StoreMode store) = 0;
  virtual void copy(const std::byte* from, std::byte* to, Index bytes, StoreMode store) = 0;
  // Waits for the work that is under way, after which the sources of copies may be freed.
  virtual void finish() {}
  // Runs work apart from any of the caller's, and waits for its end.
  virtual void complete(const std::function<void()>& work) { work(); }
  // NULL if the device's data is compressed on the host.
  virtual const Codec* codec() const { return nullptr; }
};

}  // namespace dfft
