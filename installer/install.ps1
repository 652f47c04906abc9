# Downloads the Byleave shim from the server that sent this script, and runs `byleave install`.
#
#   irm URL/install.ps1 | iex
#   & ([scriptblock]::Create((irm URL/install.ps1))) --token ENROLL_TOKEN --yes [--agent NAME]...
#
# The block makes PowerShell read to the last line first, so a truncated copy runs nothing. It throws and never
# exits, because `exit` would close the user's own shell.
& {
    param([string[]] $Options)

    Set-StrictMode -Version 3
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    [uri] $server = '@BYLEAVE_URL@'
    if ($server.Scheme -ne 'https' -and -not $server.IsLoopback) {
        throw "byleave: $server is not https, and plain http is accepted only for this machine. Ask your admin to turn on TLS."
    }

    # Redirects are not followed, so nothing can move the download to another host or to plain http.
    function Save-Download([string] $Url, [string] $Path) {
        try {
            Invoke-WebRequest -UseBasicParsing -MaximumRedirection 0 -Uri $Url -OutFile $Path
        } catch {
            throw "byleave: could not download ${Url}: $_"
        }
    }

    [bool] $windows = [Environment]::OSVersion.Platform -eq 'Win32NT'
    [string] $os = if ($windows) { 'windows' } elseif ($IsMacOS) { 'macos' } else { 'linux' }
    [string] $machine = if ($windows) { "$env:PROCESSOR_ARCHITECTURE $env:PROCESSOR_ARCHITEW6432" } else { uname -m }
    [string] $arch = if ($machine -match 'arm64|aarch64') { 'aarch64' } else { 'x86_64' }
    [string] $url = "$($server.OriginalString)/downloads/$os-$arch/byleave"

    [string] $scratch = Join-Path $HOME ".byleave-download.$([IO.Path]::GetRandomFileName())"
    [string] $shim = Join-Path $scratch $(if ($windows) { 'byleave.exe' } else { 'byleave' })
    [string] $digest = Join-Path $scratch 'digest'
    [void] [IO.Directory]::CreateDirectory($scratch)
    try {
        Save-Download $url $shim
        Save-Download "$url.sha256" $digest
        if ((Get-FileHash -Algorithm SHA256 -LiteralPath $shim).Hash -ne (-split [IO.File]::ReadAllText($digest))[0]) {
            throw 'byleave: the download does not match its SHA-256. Nothing was changed; try again.'
        }
        if (-not $windows) { chmod 755 $shim }
        & $shim --version | Out-Null
        if ($LASTEXITCODE -ne 0) {
            throw "byleave: the server's shim does not start on this machine. Ask your admin for a build that suits it."
        }
        & $shim install --server $server.OriginalString @Options
        if ($LASTEXITCODE -ne 0) { throw 'byleave: the install did not finish; the reason is above.' }
    } finally {
        Remove-Item -Recurse -Force -LiteralPath $scratch
    }
} $args
