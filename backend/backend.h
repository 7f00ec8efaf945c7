// From lowered flat IR to machine code. LLVM stays behind this header.
#pragma once

#include <memory>

#include "core/compile/target_traits.h"
#include "core/data/arguments.h"

namespace pleat {

struct ArrayCounts {
    int64_t peak_elements = 0;
    int64_t evaluations = 0;
    int64_t loads = 0;
};

struct JitOptions {
    Externs externs;
    bool counts = false;  // Makes the code count its loads, stores and storage.
};

// Code for this machine. The pipeline's context must outlive it.
class CompiledPipeline {
public:
    explicit CompiledPipeline(Pipeline pipeline, const JitOptions& options = {});
    ~CompiledPipeline();
    CompiledPipeline(const CompiledPipeline&) = delete;
    CompiledPipeline& operator=(const CompiledPipeline&) = delete;

    // Each raises `Error` if the pipeline fails.
    Arrays operator()(const Arrays& inputs) const;
    void run(const Arrays& inputs, Call& call) const;

    // Of the last run, by the name of each array that has storage.
    std::map<std::string, ArrayCounts> counts() const;

private:
    struct Code;
    Pipeline pipeline_;
    std::unique_ptr<Code> code_;
};

enum class Emit : uint8_t { Object, Assembly, LlvmIr };

// With neither, it is this machine with all of its instructions. With only a triple, it has what
// every such machine has.
struct Target {
    std::string triple{};
    std::string cpu{};  // A name or `native`, then any features: `haswell,-fma`.
};

// Each raises `Error` for a target that is unknown or cannot run compiled code.
std::string emit_code(const Pipeline& pipeline, Emit kind, const Target& target = {});
TargetTraits traits_of(const Target& target = {});

// Raises `Error` unless an object may define a symbol of the pipeline's name.
void check_c_symbol(const Pipeline& pipeline);

// Declares the function in that object. Raises `Error` if the pipeline's name is not fit for C.
std::string c_header(const Pipeline& pipeline);

// The arrays that the body allocates. The parts of a tuple go by the tuple's name.
std::map<std::string, std::vector<Term>> temporaries(const Pipeline& pipeline);

}  // namespace pleat
