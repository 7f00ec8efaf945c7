// Whole files in and out. Failures raise `Error` with the path and the system's reason.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace pleat {

inline constexpr size_t max_source_bytes = size_t{64} << 20;

std::string read_file(const std::filesystem::path& path, size_t limit = SIZE_MAX);

// The file holds either what it held before or all of `content`. Links are followed, and stay. A
// device, a pipe or an open descriptor, such as `/dev/stdout`, is written to as it stands.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace pleat
