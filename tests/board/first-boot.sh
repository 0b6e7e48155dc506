#!/bin/sh
# Runs once, in the place of init. The host can only unpack arm64 packages, so the board configures them.
set -e
export PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
mount -t proc proc /proc
mount -t devtmpfs dev /dev
ln -sf mawk /usr/bin/awk
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

cd /debs
dpkg() { command dpkg --force-depends --force-unsafe-io "$@"; }
dpkg --install base-passwd_*
dpkg --install base-files_* dpkg_* libc6_* perl-base_* debconf_* mawk_*
rm base-passwd_* base-files_* dpkg_* libc6_* perl-base_* debconf_* mawk_*
dpkg --unpack ./*.deb
dpkg --configure --pending
cd /
rm -r /debs /usr/sbin/policy-rc.d

echo board >/etc/hostname
echo '127.0.0.1 localhost board' >/etc/hosts
useradd --create-home --shell /bin/bash --groups sudo,adm,systemd-journal pi
echo 'pi ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/pi
mkdir /etc/systemd/system/serial-getty@.service.d
printf '[Service]\nType=simple\nExecStart=\nExecStart=/sbin/agetty --autologin pi --noissue %%I dumb\n' \
    >/etc/systemd/system/serial-getty@.service.d/autologin.conf
# The second disk stands in for the internet: it has the clones and the wheels.
echo '/dev/vdb /mnt ext4 ro 0 0' >/etc/fstab
printf '[global]\nno-index = true\nfind-links = /mnt/wheels\n' >/etc/pip.conf

sync
echo "The board is configured."
busybox poweroff -f
