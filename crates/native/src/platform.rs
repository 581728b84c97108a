//! The machines and systems that programs are compiled for.

use std::fmt;
use std::str::FromStr;

use cfgopt_target::Target;
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    /// macOS. On AArch64 it has a calling convention of its own: arguments for `...` go on the stack.
    Apple,
}

/// It is parsed from a triple such as `aarch64-linux-gnu` or `arm64-apple-darwin`, and prints as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub arch: Arch,
    pub system: System,
}

/// All that `--target` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    Native(Platform),
    /// WebAssembly with addresses of 32 bits, on WASI's preview 1.
    Wasm,
}

impl Machine {
    pub fn target(self) -> Target {
        if self == Self::Wasm { Target::Wasm } else { Target::Native }
    }

    pub fn platform(self) -> Option<Platform> {
        if let Self::Native(platform) = self { Some(platform) } else { None }
    }
}

impl From<Platform> for Machine {
    fn from(platform: Platform) -> Self {
        Self::Native(platform)
    }
}

impl FromStr for Machine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse() {
            Ok(Triple {
                architecture: Architecture::Wasm32,
                operating_system: OperatingSystem::Wasi | OperatingSystem::WasiP1,
                environment: Environment::Unknown,
                ..
            }) => Ok(Self::Wasm),
            _ => text.parse().map(Self::Native),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native(platform) => platform.fmt(f),
            Self::Wasm => f.write_str("wasm32-wasi"),
        }
    }
}

impl Platform {
    /// The one that this process runs on.
    pub fn host() -> Result<Self, Error> {
        let host = Triple::host();
        Self::of(&host).ok_or_else(|| Error::UnknownTarget(host.to_string()))
    }

    fn of(triple: &Triple) -> Option<Self> {
        let arch = match triple.architecture {
            Architecture::X86_64 => Arch::X86_64,
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Arch::Aarch64,
            _ => return None,
        };
        let system = match (triple.operating_system, triple.environment, triple.binary_format) {
            (OperatingSystem::Linux, Environment::Gnu | Environment::Musl | Environment::Unknown, _) => {
                System::Linux
            }
            (OperatingSystem::Darwin(_) | OperatingSystem::MacOSX(_), _, BinaryFormat::Macho) => {
                System::Apple
            }
            _ => return None,
        };
        Some(Self { arch, system })
    }

    pub(crate) fn triple(self) -> Triple {
        self.to_string().parse().expect("each platform prints as a triple")
    }
}

impl FromStr for Platform {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let triple = text.parse().ok();
        triple.as_ref().and_then(Self::of).ok_or_else(|| Error::UnknownTarget(text.to_owned()))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.arch, self.system) {
            (Arch::X86_64, System::Linux) => "x86_64-linux-gnu",
            (Arch::Aarch64, System::Linux) => "aarch64-linux-gnu",
            (Arch::X86_64, System::Apple) => "x86_64-apple-darwin",
            (Arch::Aarch64, System::Apple) => "arm64-apple-darwin",
        })
    }
}
