// Machine code for a lowered program, with its arguments and results. Link with pleat::backend.
#pragma once

#include <pleat/program.h>
#include <pleat_runtime.h>

#include <span>
#include <type_traits>

namespace pleat {

// Shares the program's terms, and keeps them alive: one thread may use the two at a time.
// An element is a `bool`, `float`, `double` or sized integer, and an `index` is an `int64_t`.
class Kernel {
public:
    using Shape = std::vector<int64_t>;

    explicit Kernel(const Program& lowered,
                    const std::map<std::string, pleat_extern>& externs = {});
    ~Kernel();
    Kernel(Kernel&&) noexcept;
    Kernel& operator=(Kernel&&) noexcept;

    // Gives a scalar input a value, which for an integer must be exact.
    void set(std::string_view name, long double value);
    // Gives an array input new storage, all zero, for you to fill. Inputs last from run to run.
    template <typename T>
    std::span<T> input(std::string_view name, const Shape& shape) {
        const std::span<char> bytes = input_bytes(name, type_name<T>(), shape);
        return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
    }

    void run();

    // Valid until the next run. The parts of a tuple `t` are `t.0`, `t.1` and so on.
    template <typename T>
    std::span<const T> output(std::string_view name) const {
        const std::span<const char> bytes = output_bytes(name, type_name<T>());
        return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
    }
    Shape output_shape(std::string_view name) const;

private:
    template <typename T>
    static std::string type_name() {
        static_assert(std::is_arithmetic_v<T>);
        const char* kind = std::is_floating_point_v<T> ? "f" : (std::is_signed_v<T> ? "i" : "u");
        return std::is_same_v<T, bool> ? "bool" : kind + std::to_string(8 * sizeof(T));
    }
    std::span<char> input_bytes(std::string_view name, std::string_view type, const Shape& shape);
    std::span<const char> output_bytes(std::string_view name, std::string_view type) const;

    struct State;
    State& state() const;
    std::unique_ptr<State> state_;
};

}  // namespace pleat
