#pragma once

#include <filesystem>
#include <string_view>

namespace pleat {

// Remembers which queries this version of Z3 has proved, and which rules have passed their trials,
// as one empty file each. A cache that cannot be written only costs time.
class ProofCache {
public:
    // An empty path remembers nothing.
    explicit ProofCache(std::filesystem::path folder = {}) : folder_(std::move(folder)) {}

    bool holds(std::string_view query) const;
    void add(std::string_view query) const;

private:
    std::filesystem::path entry(std::string_view query) const;

    std::filesystem::path folder_;
};

}  // namespace pleat
