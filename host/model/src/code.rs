//! Error codes: `DX-CDNN`, a digit for the class, one for the domain and two for the number.
//!
//! Classes: 1 bad input, 2 a limit, 3 denied, 4 refused before any change, 5 a Kind misbehaved,
//! 6 an operation failed. Domains: 0 the project, 1 files, 2 manifests and resources, 3 Kinds,
//! 4 state, 5 HTTP, 6 secrets, 7 the node.

use std::fmt;

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($name = $number,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];
        }
    };
}

codes! {
    Usage = 1001,
    BadConfig = 1002,
    Unreadable = 1003,
    NoManifests = 1004,
    EmptyStack = 1005,
    MisspeltVariable = 1006,
    BadLock = 1007,
    BadPlan = 1020,
    NotFound = 1021,
    BadYaml = 1201,
    BadDocument = 1202,
    UnknownField = 1203,
    BadValue = 1204,
    UnknownKind = 1205,
    DuplicateDocument = 1206,
    BadReference = 1207,
    MissingDependency = 1208,
    Cycle = 1209,
    DuplicateId = 1210,
    RenamedField = 1211,
    Rejected = 1212,
    ClaimsOverlap = 1213,
    BadMove = 1214,
    Unmet = 1215,
    Sunset = 1220,
    PolicyWarned = 1221,
    Unplanned = 1222,
    LeftOut = 1223,
    BadComponent = 1301,
    BadFacts = 1302,
    NameClash = 1303,
    LockMismatch = 1304,
    BadDefinition = 1305,

    BadPackage = 1306,
    Unsigned = 1307,
    BadSpec = 1308,
    BadEndpoint = 1501,
    SecretInId = 1601,

    InputTooLarge = 2201,
    ComponentTooLarge = 2301,
    OutOfMemory = 2302,
    OutOfCompute = 2303,
    TimedOut = 2304,
    AnswerTooLarge = 2305,
    ResponseTooLarge = 2501,

    Denied = 3001,
    WrongPhase = 3002,
    PathDenied = 3101,
    HostFile = 3102,
    NotPrivileged = 3103,
    LoweringDenied = 3301,
    EndpointDenied = 3501,
    RequestDenied = 3502,
    RedirectRefused = 3503,

    SecretDenied = 3601,
    NoKey = 3602,
    NotRevealed = 3603,
    NodeDenied = 3701,

    NeedsAdopt = 4201,
    NeedsReplace = 4202,
    Protected = 4203,
    Conflict = 4204,
    UnsafePrune = 4205,
    NeedsPrune = 4206,
    NeedsConfirmation = 4207,
    StillNeeded = 4208,
    StalePlan = 4209,
    NotAdmitted = 4210,
    InUse = 4211,
    WouldLoseData = 4212,
    Locked = 4401,
    ScopeChanged = 4402,
    KindTooOld = 4403,

    WrongKey = 4601,

    Trapped = 5301,
    BadAnswer = 5302,
    NotConverged = 5303,
    IdChanged = 5304,

    Interrupted = 6001,
    Unwritable = 6002,
    Unobservable = 6201,
    ChangeFailed = 6202,
    Escalated = 6203,
    NotUpgraded = 6204,
    BuildFailed = 6301,
    TransferFailed = 6302,
    NotReady = 6210,
    Held = 6211,
    KindWarned = 6310,
    StateUnusable = 6401,
    StateTooNew = 6402,
    StateLost = 6410,
    NoResponse = 6501,
    BadResponse = 6502,
    SignInFailed = 6503,
    StatementFailed = 6504,
    NodeLacks = 6701,
    NodeFailed = 6702,
    BadImage = 6703,
    Unreachable = 6704,
}

impl Code {
    pub fn from_number(number: u16) -> Option<Self> {
        Self::ALL.iter().copied().find(|&code| code as u16 == number)
    }

    /// Whether the cause lies in what the user wrote or granted.
    pub fn blames_the_input(self) -> bool {
        matches!(self as u16 / 1000, 1 | 3) && self != Self::WrongPhase
    }

    /// Whether a grant was lacking. The message of such a fault goes on from the resource's name.
    pub fn is_denial(self) -> bool {
        use Code::*;
        matches!(
            self,
            Denied
                | PathDenied
                | HostFile
                | NotPrivileged
                | EndpointDenied
                | RequestDenied
                | SecretDenied
                | NodeDenied
        )
    }

    /// Whether the run was refused before any change, which has an exit status of its own.
    pub fn is_refusal(self) -> bool {
        self as u16 / 1000 == 4
    }
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u16(*self as u16)
    }
}

impl<'de> serde::Deserialize<'de> for Code {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_number(u16::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("no such code"))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DX-{}", *self as u16)
    }
}

/// The way out of an error.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Adopt,
    Replace,
    Unprotect,
    Forget,
    /// Another flag or command.
    CommandLine,
    /// The obstacle is going away by itself.
    Wait,
}
